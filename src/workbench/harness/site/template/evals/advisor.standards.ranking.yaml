agent: advisor.standards
description: Model-labelled cases for the model-compiled catalogue. They are no benchmark.
cases:
  - id: soil-chemistry
    input:
      title: Soil chemistry of upland pasture
      keywords: [soil, chemistry, agriculture]
      themes: [Soil Science, Environmental Science]
      media_types: [text/csv]
      fields: [{name: sampled_on, field_type: date}]
    expect:
      status: succeeded
      include: [local:agrovoc, local:csv, local:iso-8601]
      exclude: [local:mesh, local:fits]
  - id: hospital-diagnoses
    note: The ninth revision is deprecated, however well it matches.
    input:
      title: Diseases diagnosed in hospital admissions
      themes: [Medicine, Epidemiology]
    expect:
      status: succeeded
      include: [local:icd-11]
      exclude: [local:icd-9]
  - id: ocean-climate
    input:
      title: Gridded sea surface temperature from a climate model
      themes: [Climatology, Oceanography]
    expect:
      status: succeeded
      include: [local:cf-standard-names, local:netcdf]
      exclude: [local:dicom]
  - id: telescope-images
    input:
      title: Telescope images of nearby galaxies
      themes: [Astronomy]
    expect:
      status: succeeded
      include: [local:uat, local:fits]
      exclude: [local:agrovoc]
