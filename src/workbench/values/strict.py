"""For the JSON and YAML that people edit: what their parsers would let pass, or trip over."""

from collections import Counter
from typing import Any

import yaml
from yaml.constructor import ConstructorError


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The parsers would silently keep the last of two."""
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is repeated")
    return found


class YamlLoader(yaml.SafeLoader):
    """Refuses only with a `YAMLError`, `ValueError` or `RecursionError`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        if isinstance(node, yaml.MappingNode):
            keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
            unique_keys([(key, None) for key in keys])
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            value = super().construct_object(node, deep)
            # An emoji may be escaped as two halves, as in JSON. One half alone is no text.
            if isinstance(value, str):
                return value.encode("utf-16", "surrogatepass").decode("utf-16")
            return value
        except (LookupError, AttributeError, TypeError, OverflowError, ValueError):
            # PyYAML trusts a value to fit its tag. The value may be a password, so it isn't shown.
            problem = f"the value is not a valid {node.tag.rpartition(':')[2]}"
            raise ConstructorError(problem=problem, problem_mark=node.start_mark) from None
