"""Results as terminal text, HTML and workbooks."""

from assembler.report import calibration_views, detection_views, what_if_views  # noqa: F401  (they register views)
