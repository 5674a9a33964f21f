"""Options that cannot affect a configuration, for the Python and JavaScript tests."""

import json

import graphs
import onnx

# The game, the players, the options that have an effect, and those that have none.
IDLE = [
    ("happy_families", 4, {}, {"lucky_draw": True}),
    ("happy_families", 4, {}, {"replacements": True}),
    ("happy_families", 4, {}, {"hand_size": 11}),
    ("happy_families", 4, {}, {"fishing_penalty": True, "hand_size": 11, "lucky_draw": True}),
    ("happy_families", 4, {"hand_size": 3}, {"fishing_penalty": True}),
    ("happy_families", 2, {}, {"fishing_penalty": True}),
    ("happy_families", 2, {}, {"next_turn": "asked"}),
    ("happy_families", 2, {}, {"tiebreak": "replay"}),
    ("happy_families", 2, {"hand_size": "all"}, {"replacements": False, "hand_size": 22}),
    ("happy_families", 6, {"teams": True}, {"tiebreak": "replay"}),
    ("sept_familles", 4, {}, {"fishing_penalty": True}),
    ("sept_familles", 7, {}, {"lucky_draw": True, "hand_size": "all"}),
]


def file_listing(path, rules, options):
    """A policy file that lists the options as they were given, as release 0.3 wrote it."""
    model = onnx.load(graphs.remembering(path, rules))
    notes = json.loads(model.metadata_props[0].value)
    notes["rules"] |= {name: [value] for name, value in options.items()}
    onnx.helper.set_model_props(model, {"parlour": json.dumps(notes)})
    onnx.save(model, path)
    return str(path)
