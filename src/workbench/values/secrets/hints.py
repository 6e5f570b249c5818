"""A quick look at whether a text can hold a secret at all. Every record gets one."""

from collections.abc import Callable
from functools import cache


@cache
def searcher(*hints: str) -> Callable[[str | bytes], bool]:
    """For valid text, or UTF-8. The hints are regular expressions that never look around.

    Pydantic's engine, Rust's, tries them all in one pass, five times faster than `re` does. Unlike
    other bindings it keeps the GIL, which a writer beside a busy cell waits 5 ms to get back.
    """
    from pydantic_core import SchemaValidator, core_schema

    schema = core_schema.str_schema(pattern="|".join(hints), regex_engine="rust-regex")
    return SchemaValidator(schema).isinstance_python
