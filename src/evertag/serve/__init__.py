"""The HTTP server and its web page. The routes are public (docs/guides/serving.md); these modules are not."""
