"""The HTTP server and its web page. The routes are public (docs/serving.md); these modules are not."""
