"""The same as ``mmcaam sweep``."""

import sys

from mmcaam.cli import main

if __name__ == '__main__':
    main(['sweep', *sys.argv[1:]])
