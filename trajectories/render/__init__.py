"""HTML that the viewer and the exporter share."""
