"""One module for each family of formats. Each gives drafts, which `repairs` turns into documents."""
