// 3x3 convolution by Winograd's F(4x4, 3x3) (Lavin and Gray, 2016): a quarter of the multiplications.
// Images are channels-last, with sides that divide by 4 and channels that divide by 16. The padding is 1.

#include <omp.h>

#define LANES 8
#define POINTS 36  // of a transformed tile
#define TILES 32   // at a time, so that they stay in the cache
// The padding keeps a tile's points out of the same set of the cache.
#define PLANE(channels) (TILES * (channels) + 16)
#define INLINE static inline __attribute__((always_inline))

typedef float vec __attribute__((vector_size(4 * LANES), aligned(4)));
typedef struct {
    long count, height, width;
} Batch;
typedef struct {
    long pixel, top, left;
} Tile;

long scratch_size(long inputs, long outputs) { return POINTS * (PLANE(inputs) + PLANE(outputs)); }

INLINE long tile_count(Batch batch) { return batch.count * batch.height * batch.width / 16; }

INLINE Tile tile_at(Batch batch, long index) {
    long across = batch.width / 4, row = index / across * 4, left = index % across * 4;
    return (Tile){row * batch.width + left, row % batch.height, left};
}

// Each of the three maps one line of a tile. The letters are the paper's.
INLINE void times_bt(const vec d[6], vec *out, long step) {
    vec a = d[4] - 4 * d[2], b = d[3] - 4 * d[1], c = d[4] - d[2], e = d[3] - d[1];
    out[0] = 4 * d[0] - 5 * d[2] + d[4];
    out[step] = a + b;
    out[2 * step] = a - b;
    out[3 * step] = c + 2 * e;
    out[4 * step] = c - 2 * e;
    out[5 * step] = 4 * d[1] - 5 * d[3] + d[5];
}

INLINE void times_at(const vec m[6], vec *out, long step) {
    vec a = m[1] + m[2], b = m[1] - m[2], c = m[3] + m[4], e = m[3] - m[4];
    out[0] = m[0] + a + c;
    out[step] = b + 2 * e;
    out[2 * step] = a + 4 * c;
    out[3 * step] = b + 8 * e + m[5];
}

INLINE void times_a(const vec y[4], vec *out, long step) {
    vec a = y[0] + y[2], b = y[1] + y[3], c = y[0] + 4 * y[2], e = 2 * y[1] + 8 * y[3];
    out[0] = y[0];
    out[step] = a + b;
    out[2 * step] = a - b;
    out[3 * step] = c + e;
    out[4 * step] = c - e;
    out[5 * step] = y[3];
}

static void transform_input(const vec *images, Batch batch, long depth, Tile tile, vec *points, long plane) {
    for (long channel = 0; channel < depth; channel++) {
        vec half[6][6], line[6];
        for (long row = 0; row < 6; row++) {
            long y = tile.top + row - 1;
            if (y < 0 || y == batch.height) {
                for (long x = 0; x < 6; x++) half[x][row] = (vec){0};
                continue;
            }
            const vec *pixels = images + (tile.pixel + (row - 1) * batch.width) * depth + channel;
            line[0] = tile.left ? pixels[-depth] : (vec){0};
            for (long x = 0; x < 4; x++) line[x + 1] = pixels[x * depth];
            line[5] = tile.left + 4 < batch.width ? pixels[4 * depth] : (vec){0};
            times_bt(line, &half[0][row], 6);
        }
        for (long x = 0; x < 6; x++) times_bt(half[x], points + x * plane + channel, 6 * plane);
    }
}

static void transform_gradient(const vec *images, Batch batch, long depth, Tile tile, vec *points,
                               long plane) {
    for (long channel = 0; channel < depth; channel++) {
        vec half[6][4], line[4];
        for (long row = 0; row < 4; row++) {
            for (long x = 0; x < 4; x++)
                line[x] = images[(tile.pixel + row * batch.width + x) * depth + channel];
            times_a(line, &half[0][row], 4);
        }
        for (long x = 0; x < 6; x++) times_a(half[x], points + x * plane + channel, 6 * plane);
    }
}

static void transform_output(vec *images, Batch batch, long depth, Tile tile, const vec *points, long plane) {
    for (long channel = 0; channel < depth; channel++) {
        vec half[4][6], line[6];
        for (long x = 0; x < 6; x++) {
            for (long row = 0; row < 6; row++) line[row] = points[(6 * row + x) * plane + channel];
            times_at(line, &half[0][x], 6);
        }
        for (long row = 0; row < 4; row++)
            times_at(half[row], images + (tile.pixel + row * batch.width) * depth + channel, depth);
    }
}

// out = left @ right, or += with `adds`. Only `left` has strides, so it can be read transposed.
INLINE void multiply(const float *left, long row_step, long inner_step, const float *right, float *out,
                     long rows, long inner, long columns, int adds) {
    for (long column = 0; column < columns; column += 2 * LANES)
        for (long row = 0; row < rows; row += 4) {
            vec sums[4][2];
            for (long r = 0; r < 4; r++)
                for (long c = 0; c < 2; c++)
                    sums[r][c] = adds ? ((vec *)(out + (row + r) * columns + column))[c] : (vec){0};
            for (long i = 0; i < inner; i++) {
                const vec *pair = (const vec *)(right + i * columns + column);
                for (long r = 0; r < 4; r++)
                    for (long c = 0; c < 2; c++)
                        sums[r][c] += left[(row + r) * row_step + i * inner_step] * pair[c];
            }
            for (long r = 0; r < 4; r++)
                for (long c = 0; c < 2; c++) ((vec *)(out + (row + r) * columns + column))[c] = sums[r][c];
        }
}

// Tiles are read in an order that the processor cannot foresee, so each product asks for a part of the next
// ones.
INLINE void prefetch(const float *images, long first, long channels, long point) {
    for (long i = 0; i < 16 * channels; i += 16)
        __builtin_prefetch(images + (first + point) * 16 * channels + i, 0, 2);
}

// `kernels` is transformed already: POINTS x inputs x outputs.
void convolve(const float *images, const float *kernels, float *result, float *scratch, long threads,
              long count, long height, long width, long inputs, long outputs) {
    Batch batch = {count, height, width};
#pragma omp parallel for schedule(static) num_threads(threads)
    for (long first = 0; first < tile_count(batch); first += TILES) {
        float *before = scratch + omp_get_thread_num() * scratch_size(inputs, outputs);
        float *after = before + POINTS * PLANE(inputs);
        long tiles = tile_count(batch) - first < TILES ? tile_count(batch) - first : TILES;
        for (long t = 0; t < tiles; t++)
            transform_input((const vec *)images, batch, inputs / LANES, tile_at(batch, first + t),
                            (vec *)(before + t * inputs), PLANE(inputs) / LANES);
        for (long point = 0; point < POINTS; point++) {
            prefetch(images, first + TILES, inputs, point);
            prefetch(result, first, outputs, point);
            multiply(before + point * PLANE(inputs), inputs, 1, kernels + point * inputs * outputs,
                     after + point * PLANE(outputs), tiles, inputs, outputs, 0);
        }
        for (long t = 0; t < tiles; t++)
            transform_output((vec *)result, batch, outputs / LANES, tile_at(batch, first + t),
                             (const vec *)(after + t * outputs), PLANE(outputs) / LANES);
    }
}

// Each thread adds its part of the transformed kernels' gradient to its own row of `result`.
void kernel_gradient(const float *images, const float *gradient, float *result, float *scratch, long threads,
                     long count, long height, long width, long inputs, long outputs) {
    Batch batch = {count, height, width};
#pragma omp parallel for schedule(static) num_threads(threads)
    for (long first = 0; first < tile_count(batch); first += TILES) {
        float *before = scratch + omp_get_thread_num() * scratch_size(inputs, outputs);
        float *after = before + POINTS * PLANE(inputs);
        float *sums = result + omp_get_thread_num() * POINTS * inputs * outputs;
        long tiles = tile_count(batch) - first < TILES ? tile_count(batch) - first : TILES;
        for (long t = 0; t < tiles; t++) {
            Tile tile = tile_at(batch, first + t);
            transform_input((const vec *)images, batch, inputs / LANES, tile, (vec *)(before + t * inputs),
                            PLANE(inputs) / LANES);
            transform_gradient((const vec *)gradient, batch, outputs / LANES, tile,
                               (vec *)(after + t * outputs), PLANE(outputs) / LANES);
        }
        for (long point = 0; point < POINTS; point++) {
            prefetch(images, first + TILES, inputs, point);
            prefetch(gradient, first + TILES, outputs, point);
            multiply(before + point * PLANE(inputs), 1, inputs, after + point * PLANE(outputs),
                     sums + point * inputs * outputs, inputs, tiles, outputs, 1);
        }
    }
}
