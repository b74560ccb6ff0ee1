"""The methods beside the main job, one package each."""
