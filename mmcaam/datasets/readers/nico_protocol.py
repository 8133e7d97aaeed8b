"""The names and contexts of the CaaM paper's NICO subset. Positions are the numbers in its file names."""

CLASSES = ('sheep', 'bird', 'rat', 'cat', 'horse', 'elephant', 'dog', 'bear', 'cow', 'monkey')

CONTEXTS = (
    'in_water', 'lying', 'eating', 'on_snow', 'on_road', 'in_forest', 'on_grass', 'at_sunset', 'walking',
    'aside_people', 'in_cage', 'on_ground', 'on_branch', 'on_shoulder', 'standing', 'flying', 'in_hand',
    'at_home', 'in_hole', 'running', 'in_street', 'on_tree', 'in_river', 'on_beach', 'in_circus', 'in_zoo',
    'black', 'brown', 'white', 'eating_grass', 'spotted', 'sitting', 'climbing',
)  # fmt: skip

# Table A1: seven training contexts from most to least frequent, then three that training never shows.
_TABLE_A1 = {
    'sheep': 'eating on_road walking on_snow on_grass lying in_forest aside_people in_water at_sunset',
    'bird': 'on_ground in_hand on_branch flying eating on_grass standing in_water in_cage on_shoulder',
    'rat': 'at_home in_hole in_cage in_forest in_water on_grass eating lying on_snow running',
    'cat': 'on_snow at_home in_street walking in_river in_cage eating in_water on_grass on_tree',
    'horse': 'on_beach aside_people running lying on_grass on_snow in_forest at_home in_river in_street',
    'elephant': 'in_zoo in_circus in_forest in_river eating standing on_grass in_street lying on_snow',
    'dog': 'on_grass in_water in_cage eating on_beach lying running at_home in_street on_snow',
    'bear': 'in_forest black brown eating_grass in_water lying on_snow on_ground on_tree white',
    'cow': 'in_river lying standing eating in_forest on_grass on_snow at_home aside_people spotted',
    'monkey': 'sitting walking in_water on_snow in_forest eating on_grass in_cage on_beach climbing',
}

RANKS = {
    (CLASSES.index(name), CONTEXTS.index(context)): rank
    for name, contexts in _TABLE_A1.items()
    for rank, context in enumerate(contexts.split())
}
"""The place of each (class, context) in its class's row of Table A1."""

NUM_FREQUENT = 3
NUM_SEEN = 7
HELD_OUT_SEEN = 10
HELD_OUT_UNSEEN = 20
