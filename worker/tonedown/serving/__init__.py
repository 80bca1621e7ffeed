"""Running the models, and building the repository that Triton loads."""
