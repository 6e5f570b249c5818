"""A saved tool is approved by the hash of its code, so a purge only reports it."""

from workbench.journal.purge import erasers

erasers.register("tools")(lambda folder, erasure: None)
