"""A second correct solution of every task, by another method than the lab's.

They also have the habits of real students: loops, other types, warnings, and
changes to their arguments where the task does not forbid that.
"""

import math
import statistics
import warnings
from collections import defaultdict
from itertools import combinations

import numpy as np
import torch
import torch.nn.functional as F

from tsl_nb.task.spans import iou


def precision_and_coverage(answer, truth):
    ends = np.sort(np.concatenate(np.broadcast_arrays(answer, truth), -1))
    meet = (answer[..., 0] < truth[..., 1]) & (truth[..., 0] < answer[..., 1])
    shared = meet * (ends[..., 2] - ends[..., 1])
    return [shared / (x[..., 1] - x[..., 0]) for x in (answer, truth)]


def video_recall(overlaps, video, n, threshold):
    hits = defaultdict(list)
    for row, number in zip(overlaps, video):
        hits[number].append(max(row[:n]) > threshold)
    return sum(100 * sum(h) / len(h) for h in hits.values()) / len(hits)


def soft_nms(spans, scores, keep):
    left, taken = dict(enumerate(scores)), []
    while len(taken) < keep:
        taken.append(best := max(left, key=left.get))
        del left[best]
        for i in left:
            left[i] *= 1 - iou(spans[i], spans[best])
    return np.array(taken)


def guess(sentence, cues, sentences, spans):
    rows = []
    for cue in cues:
        if f" {cue} " in f" {sentence} ":
            rows = [s for t, s in zip(sentences, spans) if cue in t.split()]
            break
    return tuple(map(statistics.median, zip(*(rows or spans))))


def window_mask(clips, back, ahead):
    mask = torch.zeros(clips, clips, dtype=torch.bool)
    for t in range(clips):
        mask[t, max(t - back, 0) : t + ahead + 1] = True
    return mask


def remember(x, z):
    t = torch.arange(x.shape[1])
    decay = ((1 - z) * z ** (t[:, None] - t).abs()).tril()
    return (decay + decay.T) / 2 @ x


def best_words(scores, real, keep):
    beaten = (scores[..., None, :] > scores[..., None]) & real[:, None, None]
    chosen = real[:, None] & (beaten.sum(dim=-1) < keep)
    return F.normalize(scores.exp() * chosen, p=1, dim=-1)


def clip_to_clip(weights, scores):
    back = scores.exp() / scores.exp().sum(dim=1, keepdim=True)
    return (weights[:, :, None] * back[:, None]).sum(dim=-1)


def soft_foreground(span, clips):
    passed = (span[..., None] - torch.arange(clips)).clamp(0, 1)
    return passed[:, 1] - passed[:, 0]


def best_run(logits):
    best, total, start = (-math.inf, 0, 0), 0, 0
    for t, logit in enumerate(logits.tolist()):
        if total < 0:
            total, start = 0, t
        total += logit
        best = max(best, (total, start, t + 1))
    return torch.tensor(best[1]), torch.tensor(best[2])


def generalised_loss(a, b):
    ends = torch.cat(torch.broadcast_tensors(a, b), dim=-1)
    hull = ends.amax(dim=-1) - ends.amin(dim=-1)
    # The two lengths less the hull are the overlap, or minus the gap.
    return 2 - (a.diff() + b.diff())[..., 0] / hull


def centredness(span, clips):
    start, end = span.numpy().T[..., None]
    off = abs(2 * np.arange(clips) + 1 - start - end) / (end - start)
    warnings.warn("a root of less than 0", RuntimeWarning, stacklevel=1)
    return torch.tensor(np.nan_to_num(np.sqrt((1 - off) / (1 + off)))).float()


def others_literal(p, theta_1, theta_2):
    rows = []
    for t, own in enumerate(p):
        others = torch.cat([p[:t], p[t + 1 :]])
        rows.append((own @ theta_1 + (others - own) @ theta_2).relu().amax(0))
    return torch.stack(rows)


def max_of_others(m):
    before = m.cummax(dim=0).values[:-1]
    after = m.flip(0).cummax(dim=0).values.flip(0)[1:]
    return torch.cat([after[:1], before[:-1].maximum(after[1:]), before[-1:]])


def fast_layer(p, theta_1, theta_2, hear):
    own, message = (p @ torch.cat([theta_1, theta_2], dim=1)).chunk(2, dim=1)
    return (own - message + hear(message)).clamp(min=0)


def neighbours_only(p, spans, least, theta_1, theta_2):
    rows = []
    for own, span in zip(p, spans):
        near = p[iou(spans, span) >= least]
        rows.append((own @ theta_1 + (near - own) @ theta_2).relu().amax(0))
    return torch.stack(rows)


def ward_cost(a, b):
    whole, *parts = (len(x) * x.var(0).sum() for x in (np.r_[a, b], a, b))
    return float(whole - sum(parts))


def grow(clips, cost):
    cuts = list(range(len(clips) + 1))
    nodes = [[t, t + 1] for t in cuts[:-1]]
    while len(cuts) > 2:
        _, start, cut, end = min(
            (cost(clips[a:b], clips[b:c]), a, b, c)
            for a, b, c in zip(cuts, cuts[1:], cuts[2:])
        )
        cuts.remove(cut)
        nodes.append([start, end])
    return nodes


def prune(nodes, relevance, tau):
    sums = np.r_[0, relevance.cumsum()] / relevance.max()
    for a, b in list(nodes):
        if sums[b] - sums[a] < tau * (b - a):
            nodes.remove((a, b))
    return nodes


def best_offer(trees, truths):
    total = 0
    for nodes, (start, end) in zip(trees, truths):
        shares = [
            (min(b, end) - max(a, start)) / (max(b, end) - min(a, start))
            for a, b in nodes
        ]
        total += max([0, *shares])
    return 100 * total / len(trees)


def tent(frame, clips, reach):
    rows = [
        np.interp(np.arange(clips) + 0.5, [f - reach, f, f + reach], [0, 1, 0])
        for f in frame.tolist()
    ]
    return torch.tensor(np.array([row / row.sum() for row in rows]))


def holder_loss(scores, holders):
    held = [row[mine].logsumexp(0) for row, mine in zip(scores, holders)]
    return scores.logsumexp(dim=1) - torch.stack(held)


def fair_loss(scores, holders, lengths, power):
    weights = holders / lengths**power
    return scores.logsumexp(dim=1) - (scores + weights.log()).logsumexp(dim=1)


def paired_gain(new, old, video):
    new -= old
    counts = np.bincount(video)
    gains = np.bincount(video, new)[counts > 0] / counts[counts > 0]
    squares = sum((a - b) ** 2 for a, b in combinations(gains, 2))
    return [gains.mean(), math.sqrt(squares / (len(gains) - 1)) / len(gains)]
