"""What the commands do."""

import mmcaam.register  # noqa: F401
