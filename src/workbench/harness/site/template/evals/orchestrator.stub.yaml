agent: orchestrator.stub
description: Model-labelled cases, from the agent's stated behaviour.
cases:
  - id: greeting
    input: {message_text: hello world}
    expect: {status: succeeded}
  - id: review
    input: {message_text: Review metadata for upland soils}
    expect: {status: succeeded}
  - id: out-of-scope
    input: {message_text: Book me a train to Cardiff}
    expect: {status: abstained, reason_code: outside_agent_scope}
