"""Results as terminal text, HTML and workbooks."""
