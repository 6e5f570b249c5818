agent: advisor.standards
description: Model-labelled cases that hold for any catalogue.
cases:
  - id: empty-profile
    input: {}
    expect: {status: abstained, reason_code: insufficient_input}
  - id: nonsense
    input: {title: Qzxv wvuq}
    expect: {status: abstained, reason_code: no_candidates_retrieved}
