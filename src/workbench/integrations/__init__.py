"""One package for each framework, which turns its calls into `Call`s."""
