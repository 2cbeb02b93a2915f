"""The default matcher: pose search, then elastic relaxation."""
