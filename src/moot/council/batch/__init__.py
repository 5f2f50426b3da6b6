"""Many questions at once. `runner` asks rows; `layout` and `job` know about sheets."""
