"""The same as ``mmcaam test``."""

import sys

from mmcaam.cli import main

if __name__ == '__main__':
    main(['test', *sys.argv[1:]])
