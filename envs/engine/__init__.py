"""The compiled code that all games share. It is private: a game's author imports `envs.kit`."""
