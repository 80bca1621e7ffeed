"""The two neutralizers of Pryzant et al. 2020, which share a decoder that attends to its source and copies from it.

Concurrent: BERT is the encoder. Modular: BERT only tags the tokens that must go, a BiLSTM is the encoder, and each
token's probability, times a learned vector (the join embedding), is added to that encoder's states.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import BertConfig, BertModel

_REACH = 5  # tokens that attention can step over by position alone


class Source(NamedTuple):
    tokens: Tensor
    present: Tensor
    states: Tensor


class State(NamedTuple):
    hidden: Tensor
    cell: Tensor
    output: Tensor
    attention: Tensor
    coverage: Tensor  # the sum of all attention so far


class Network(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.config, size = config, config["hidden"]
        self.bert = BertModel(BertConfig.from_dict(config["bert"]), add_pooling_layer=False)
        width = self.bert.config.hidden_size
        if config["modular"]:
            self.detector = nn.Linear(width, 1)
            self.editor = nn.LSTM(width, size // 2, batch_first=True, bidirectional=True)
            self.join = nn.Parameter(torch.randn(size) / 2)
        else:
            self.narrow = nn.Linear(width, size)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(config["dropout"])
        self.begin, self.decoder = nn.Linear(size, 2 * size), nn.LSTMCell(width + size, size)
        self.query = nn.Linear(size, size)
        self.place = nn.Conv1d(2, 1, 2 * _REACH + 1, padding=_REACH)
        self.merge, self.writes = nn.Linear(2 * size, size), nn.Linear(size, 1)
        self.write = nn.Linear(size, len(config["writable"]))
        self.writable: Tensor  # the tokens that it can write; it can only copy the others
        self.register_buffer("writable", torch.tensor(config["writable"]), persistent=False)

    def _embed(self, tokens: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.norm(self.bert.get_input_embeddings()(tokens)))
        return embedded

    def tags(self, tokens: Tensor, present: Tensor) -> Tensor:
        """Modular alone: for each token, the logit that it must go."""
        logits: Tensor = self.detector(self.bert(tokens, present).last_hidden_state)
        return logits[..., 0]

    def _encode(self, tokens: Tensor, present: Tensor) -> tuple[Source, State]:
        if self.config["modular"]:
            packed = nn.utils.rnn.pack_padded_sequence(self._embed(tokens), present.sum(dim=1).cpu(), True, False)
            states, _ = nn.utils.rnn.pad_packed_sequence(self.editor(packed)[0], True)
            states = states + self.tags(tokens, present).sigmoid()[..., None] * self.join
        else:
            states = self.narrow(self.bert(tokens, present).last_hidden_state)
        mean = (states * present[..., None]).sum(dim=1) / present.sum(dim=1, keepdim=True)
        hidden, cell = self.begin(mean).tanh().chunk(2, dim=1)
        first = nn.functional.one_hot(torch.zeros_like(tokens[:, 0]), tokens.shape[1]).float()
        return Source(tokens, present.bool(), states), State(hidden, cell, torch.zeros_like(hidden), first, first)

    def _step(self, source: Source, state: State, previous: Tensor) -> State:
        hidden, cell = self.decoder(torch.cat([previous, state.output], dim=1), (state.hidden, state.cell))
        scores = (source.states @ self.query(hidden)[..., None])[..., 0] / hidden.shape[1] ** 0.5
        scores = scores + 10 * self.place(torch.stack([state.attention, state.coverage.clamp_max(1)], dim=1))[:, 0]
        attention = scores.masked_fill(~source.present, -torch.inf).softmax(dim=1)
        context = (attention[:, None] @ source.states)[:, 0]
        output = self.dropout(self.merge(torch.cat([hidden, context], dim=1)).tanh())
        return State(hidden, cell, output, attention, state.coverage + attention)

    def _chances(self, output: Tensor, attention: Tensor) -> tuple[Tensor, Tensor]:
        """Of writing each writable token, and of copying from each place."""
        writes = self.writes(output).sigmoid()
        return writes * self.write(output).softmax(dim=-1), (1 - writes) * attention

    def forward(self, tokens: Tensor, present: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """For each target token after the first: its log probability, and how much attention went to old places."""
        source, state = self._encode(tokens, present)
        steps = []
        for previous in self._embed(targets[:, :-1]).unbind(dim=1):
            before, state = state.coverage, self._step(source, state, previous)
            steps.append((state.output, state.attention, torch.minimum(state.attention, before).sum(dim=1)))
        outputs, attentions, repeated = (torch.stack(part, dim=1) for part in zip(*steps, strict=True))
        written, copied = self._chances(outputs, attentions)
        wanted = targets[:, 1:, None]
        chance = (written * (wanted == self.writable)).sum(dim=2) + (copied * (wanted == tokens[:, None])).sum(dim=2)
        return (chance + 1e-9).log(), repeated

    def search(self, tokens: Tensor, present: Tensor, beams: int) -> list[list[list[int]]]:
        """Each source's likeliest outputs, best first. They open and close with the tokens that a source does."""
        count, end = len(tokens), int(tokens[0, int(present[0].sum()) - 1])
        rows = torch.arange(count, device=tokens.device).repeat_interleave(beams)
        source, state = self._encode(tokens, present)
        source, state = Source(*(part[rows] for part in source)), State(*(part[rows] for part in state))
        known, columns = torch.cat([self.writable, tokens.flatten()]).unique(return_inverse=True)
        writing, copying = columns[: len(self.writable)], columns[len(self.writable) :].view_as(tokens)[rows]
        outputs, scores = source.tokens[:, :1], torch.full((count, beams), -1e9, device=tokens.device)
        scores[:, 0] = 0
        for _ in range(tokens.shape[1] + 10):
            if (done := outputs[:, -1] == end).all():
                break
            state = self._step(source, state, self._embed(outputs[:, -1]))
            written, copied = self._chances(state.output, state.attention)
            chances = written.new_zeros(len(rows), len(known)).index_add(1, writing, written)
            chances = torch.where(done[:, None], known == end, chances.scatter_add(1, copying, copied))
            scores, best = (scores.view(-1, 1) + chances.log()).view(count, -1).topk(beams)
            parents = rows * beams + best.flatten() // len(known)
            state = State(*(part[parents] for part in state))
            outputs = torch.cat([outputs[parents], known[best.view(-1, 1) % len(known)]], dim=1)
        found: list[list[list[int]]] = outputs.view(count, beams, -1).tolist()
        return found
