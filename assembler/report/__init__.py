"""Results as terminal text, HTML and workbooks."""

from assembler.report import detection_views  # noqa: F401  (registers its views)
