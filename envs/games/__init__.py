"""A folder for each rule set. Importing its spec registers its games."""

import parlour.envs.games.asking.spec
import parlour.envs.games.sevens.spec  # noqa: F401
