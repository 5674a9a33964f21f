// Written by `python -m parlour.scripts.checks.javascript`. Do not edit.

/** @type {import("./types.d.ts").Game[]} */
export const GAMES = [
  {"name":"happy_families","ruleSet":"asking","alsoCalled":["Happy Families"],"families":["Block","Bones","Bun","Bung","Chip","Dip","Dose","Grits","Pots","Soot","Tape"],"roles":["Mr","Mrs","Master","Miss"],"options":{"next_turn":{"default":"left","kind":"choice","choices":["left","asked"]},"stall_limit":{"default":2000,"kind":"number","most":1000000},"hand_size":{"default":null,"kind":"number"},"families":{"default":null,"kind":"names"},"roles":{"default":null,"kind":"names"},"fishing_penalty":{"default":false,"kind":"flag"},"replacements":{"default":null,"kind":"flag"},"lucky_draw":{"default":false,"kind":"flag"},"teams":{"default":false,"kind":"flag"},"open_memory":{"default":false,"kind":"flag"},"tiebreak":{"default":"shared","kind":"choice","choices":["shared","replay"]}},"levels":{"beginner":{"span":0,"lapse":0.75,"habit":0},"easy":{"span":0,"lapse":0.3,"habit":0},"medium":{"span":0.2,"lapse":0,"habit":0},"hard":{"span":0.6,"lapse":0,"habit":0}}},
  {"name":"sept_familles","ruleSet":"asking","alsoCalled":["Le Jeu des 7 Familles","7 familles","jeu des 7 familles"],"families":["Boulanger","Fermier","Jardinier","Marin","Musicien","Pêcheur","Pompier"],"roles":["père","mère","fils","fille","grand-père","grand-mère"],"options":{"next_turn":{"default":"left","kind":"choice","choices":["left","asked"]},"stall_limit":{"default":2000,"kind":"number","most":1000000},"hand_size":{"default":null,"kind":"number"},"families":{"default":null,"kind":"names"},"roles":{"default":null,"kind":"names"},"fishing_penalty":{"default":false,"kind":"flag"},"replacements":{"default":null,"kind":"flag"},"lucky_draw":{"default":false,"kind":"flag"},"teams":{"default":false,"kind":"flag"},"open_memory":{"default":true,"kind":"flag"},"tiebreak":{"default":"shared","kind":"choice","choices":["shared","replay"]}},"levels":{"beginner":{"span":0,"lapse":0.6,"habit":0},"easy":{"span":0,"lapse":0.15,"habit":0},"medium":{"span":0.6,"lapse":0,"habit":0},"hard":{"span":1.6,"lapse":0,"habit":0}}},
  {"name":"sevens","ruleSet":"sevens","alsoCalled":["Sevens"],"families":["H","D","C","S"],"roles":["A","2","3","4","5","6","7","8","9","10","J","Q","K"],"options":{"start":{"default":"7H","kind":"choice"},"hands":{"default":1,"kind":"number","most":100},"ranks":{"default":null,"kind":"names"},"suits":{"default":4,"kind":"number","most":4},"scoring":{"default":"cards","kind":"choice","choices":["cards","pips"]}},"levels":{"beginner":{"span":0,"lapse":1,"habit":1},"easy":{"span":0,"lapse":1,"habit":2},"medium":{"span":0,"lapse":0.6,"habit":3},"hard":{"span":0,"lapse":0.25,"habit":3}}}
];

/** @type {Record<string, () => URL>} */
export const WEIGHTS = {
  happy_families: () => new URL("../weights/grandmaster_happy_families.onnx", import.meta.url),
  sept_familles: () => new URL("../weights/grandmaster_sept_familles.onnx", import.meta.url),
  sevens: () => new URL("../weights/grandmaster_sevens.onnx", import.meta.url)
};

export const WORDS = {
  trades: new Map([["Block","Barber"],["Bones","Butcher"],["Bun","Baker"],["Bung","Brewer"],["Chip","Carpenter"],["Dip","Dyer"],["Dose","Doctor"],["Grits","Grocer"],["Pots","Painter"],["Soot","Sweep"],["Tape","Tailor"]]),
  kin: new Map([["Mr",""],["Mrs","'s Wife"],["Master","'s Son"],["Miss","'s Daughter"]]),
  roles: new Map([["Mr",["mister"]],["père",["father","le père"]],["mère",["mother","la mère"]],["fils",["son","le fils"]],["fille",["daughter","la fille"]],["grand-père",["grandfather","grandpère","le grand-père"]],["grand-mère",["grandmother","grandmère","la grand-mère"]]]),
  suits: new Map([["H",["♥","hearts","heart","♡"]],["D",["♦","diamonds","diamond","♢"]],["C",["♣","clubs","club","♧"]],["S",["♠","spades","spade","♤"]]]),
  ranks: new Map([["A",["ace","1"]],["2",["two"]],["3",["three"]],["4",["four"]],["5",["five"]],["6",["six"]],["7",["seven"]],["8",["eight"]],["9",["nine"]],["10",["ten","T"]],["J",["jack"]],["Q",["queen"]],["K",["king"]]]),
  ownNames: ". If each card has a name of its own, map the cards of a family to its roles: with families=[\"Cats\", \"Dogs\"] and roles=[\"A\", \"B\"], your \"Lion\" could be \"A Cats\""
};

export const KINDS = {"hit":1,"miss":2,"draw":3,"luckyDraw":4,"family":5,"foul":6,"play":7,"knock":8};

export const LIMITS = {"seats":8,"cards":60,"families":15,"roles":6,"name":40,"bytes":4000000,"events":50000,"points":30000,"allowed":1000,"memory":5000};

export const POSITION_KEYS = ["version","game","players","rules","dealer","seat","hand","events","totals","hands_played","sizes","laid","pile","table","lead","strict","allowed"];

/** @type {(keyof import("./index.d.ts").Position)[]} */
export const SNAPSHOT_KEYS = ["sizes","laid","pile","table","lead"];

/** @type {Record<string, Record<string, unknown[]>>} */
export const VERSION_1_RULES = {"happy_families":{"next_turn":["left","asked"],"hand_size":[null,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60],"fishing_penalty":[false,true],"teams":[false,true],"open_memory":[false,true],"tiebreak":["shared","replay"]},"sept_familles":{"next_turn":["left","asked"],"hand_size":[null,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60],"lucky_draw":[false,true]},"sevens":{"start":["7H","7D","domino"],"hands":[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99,100]}};

export const EXPLORATION_NOISE = 0.2;

export const LEVELS = ["beginner","easy","medium","hard"];

export const HABITS = {"CARRY_ON":0,"INNERMOST":1,"OUTERMOST":2,"LONGEST_SUIT":3};

export const LEVEL_TEMPERATURE = 0.2;
