"""What a person is shown of a project, and how what they say is kept."""
