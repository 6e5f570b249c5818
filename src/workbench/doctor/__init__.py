"""The checks of `workbench doctor`: what is wrong with an installation, and the cure."""
