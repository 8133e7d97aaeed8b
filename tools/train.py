"""The same as ``mmcaam train``."""

import sys

from mmcaam.cli import main

if __name__ == '__main__':
    main(['train', *sys.argv[1:]])
