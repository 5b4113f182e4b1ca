"""The web service: routes, runs kept in SQLite, worker processes and a page."""
