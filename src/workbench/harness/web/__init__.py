"""What the harness answers over HTTP. `workbench serve` has the routes, and the token."""
