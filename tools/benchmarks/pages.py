"""Write the tables of docs/results.md, and each config folder's metafile.yml, from docs/records."""

import re
from pathlib import Path

from metafiles import metafiles
from paper import PUBLISHED, paper_record
from records import ROOT, Record

from mmcaam.evaluation.tables import markdown_table

RESULTS_PAGE = ROOT / 'docs' / 'results.md'
GENERATED = re.compile(r'(<!-- record: (\w+) -->\n).*?(<!-- end -->)', re.DOTALL)


def paper_table() -> str:
    lines = [['config', 'published', 'ours']]
    methods = []
    for config, published in PUBLISHED.items():
        ours = 'not run'
        if Record.path(paper_record(config)).exists():
            record = Record.load(paper_record(config))
            ours = record.text(record.rows[config].cells['ours'])
            methods.append(record.method())
        lines.append([f'`{config}`', f'{published:.2f}'.removesuffix('0'), ours])
    return '\n\n'.join([markdown_table(lines), *methods])


def _filled(match: re.Match) -> str:
    table = paper_table() if match[2] == 'paper' else Record.load(match[2]).markdown()
    return f'{match[1]}\n{table}\n\n{match[3]}'


def generated_files() -> dict[Path, str]:
    return {RESULTS_PAGE: GENERATED.sub(_filled, RESULTS_PAGE.read_text(encoding='utf-8')), **metafiles()}


if __name__ == '__main__':
    for path, text in generated_files().items():
        path.write_text(text, encoding='utf-8')
