"""The same as ``mmcaam attention``."""

import sys

from mmcaam.cli import main

if __name__ == '__main__':
    main(['attention', *sys.argv[1:]])
