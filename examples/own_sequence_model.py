"""Your own sequence model between our input and output layers. It learns to remember past events.

python own_sequence_model.py [STEPS]
parlour train happy_families --encoding events --network own_sequence_model:Reader
"""

import sys

from torch import Tensor, nn

from parlour import envs, evaluation, training


class Reader(nn.Module):
    def __init__(self, layout: envs.Layout) -> None:
        super().__init__()
        self.events = training.FamilyEvents(layout, width=32)
        self.lstm = nn.LSTM(32, 32, batch_first=True)
        self.head = training.FamilyHead(layout, width=32)

    def forward(self, observations: Tensor) -> dict[str, Tensor]:
        outputs, _ = self.lstm(self.events(observations))
        return self.head(outputs[:, -1], observations)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    network = Reader(envs.layout_of(envs.Rules.of("happy_families"), "events"))
    run = training.train(
        "happy_families",
        out="runs/own_sequence_model",
        network=network,
        encoding="events",
        steps=steps,
        overwrite=True,
    )
    print(evaluation.evaluate("happy_families", run.policy, against="expert", deals=100))
