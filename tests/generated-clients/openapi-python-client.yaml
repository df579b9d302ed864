# The generator leaves out a body whose media type it does not know.
content_type_overrides:
  application/openmetrics-text: text/plain
post_hooks: []
