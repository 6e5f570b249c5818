"""The `.wbrun` bundle: one run in a ZIP file. `docs/reference/sharing.md` gives the format."""
