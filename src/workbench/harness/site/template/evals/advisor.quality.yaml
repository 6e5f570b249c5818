agent: advisor.quality
description: Model-labelled cases, from the agent's stated behaviour.
cases:
  - id: title-alone
    input: {title: Soil chemistry of upland pasture}
    expect: {status: succeeded}
  - id: empty-record
    input: {}
    expect: {status: abstained, reason_code: insufficient_input}
  - id: blank-fields
    input: {title: " ", keywords: []}
    expect: {status: abstained, reason_code: insufficient_input}
