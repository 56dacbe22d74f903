# The parts of the OpenTelemetry Collector that the tests use, for its builder.
# Without optimisation it compiles sooner.
dist: { name: otelcol, output_path: /opt/hireable-collector, debug_compilation: true }
receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0
