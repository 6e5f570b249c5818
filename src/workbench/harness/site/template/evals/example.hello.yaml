agent: example.hello
description: Model-labelled cases, from the agent's stated behaviour.
cases:
  - id: english-by-default
    input: {greeted_name: Mira}
    expect: {status: succeeded}
  - id: region-is-ignored
    input: {greeted_name: Mira, language: fr-CA}
    expect: {status: succeeded}
  - id: unknown-language
    input: {greeted_name: Mira, language: sw}
    expect: {status: abstained, reason_code: capability_not_implemented}
