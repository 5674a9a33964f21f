"""The built-in games, with a folder for each rule set. Importing a spec registers its games."""

import parlour.envs.games.asking.spec
import parlour.envs.games.sevens.spec  # noqa: F401
