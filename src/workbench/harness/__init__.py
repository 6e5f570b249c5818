"""Agents that are admitted by policy, checked for grounding, and leave evidence."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
