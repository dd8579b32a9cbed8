"""What holds of every tree, on seeded random cases."""

import math

import torch
from hypothesis import example, given
from hypothesis import strategies as st

from tsl_nb.mhst.by_hand import TreeSettings, grow_by_hand
from tsl_nb.mhst.ranking import hypotheses
from tsl_nb.mhst.tree import grow, replay

KINDS = ["random", "identical", "blocks", "steady"]
SETTINGS = st.builds(
    TreeSettings,
    linguistic=st.sampled_from([0, 1]),
    visual=st.sampled_from([0, 1]),
    alpha=st.sampled_from([0.05, 0.3, 0.6, 1]),
    scan=st.integers(1, 4),
    regrow=st.booleans(),
    tau=st.sampled_from([0, 0.7, 0.95, 2]),  # 2 prunes everything
)
PAPER, RUTHLESS = TreeSettings(), TreeSettings(tau=2, scan=1)


def every_case(test):
    for case in [(1, 0, PAPER), (2, 0, RUTHLESS), (33, 0, RUTHLESS)]:
        test = example(*case)(test)
    return given(st.integers(1, 40), st.integers(0, 999), SETTINGS)(test)


def videos(clips, seed):
    """One video of each kind, so that their frontiers differ in length."""
    random = torch.Generator().manual_seed(seed)
    x = torch.randn(len(KINDS), clips, 3, generator=random).double()
    x[1] = x[1, 0].clone()
    x[2] = x[2, torch.arange(clips) // 5]
    angle = torch.arange(clips) ** 2 / clips**2  # ever less alike
    x[3] = torch.stack([angle.sin(), angle.cos(), 0 * angle], dim=1)
    return x


def relevance(features):
    return (2 * features[..., 0]).sigmoid()


def tree_of(x, settings):
    return grow(x, relevance, torch.lerp, settings)


def listed(tree, b, which):
    """(round, start, end, pruned) of some columns of one tree."""
    parts = [tree.born[b], *tree.spans[b].T, tree.pruned[b]]
    return list(zip(*(part[which[b]].tolist() for part in parts)))


@every_case
def test_it_is_the_tree_grown_by_hand(clips, seed, settings):
    x = videos(clips, seed)
    tree = tree_of(x, settings)
    for b, video in enumerate(x):
        nodes = grow_by_hand(video, relevance, torch.lerp, settings)
        expected = sorted((n.born, n.start, n.end, n.pruned) for n in nodes)
        assert listed(tree, b, tree.is_node) == expected
        faded = {t for n in nodes if n.pruned for t in range(n.start, n.end)}
        assert set(tree.faded[b].nonzero()[:, 0].tolist()) == faded


@every_case
def test_two_children_partition_each_node(clips, seed, settings):
    tree = tree_of(videos(clips, seed), settings)
    for b in range(len(KINDS)):
        rows = tree.number[b, tree.is_node[b]].tolist()
        spans = dict(zip(rows, tree.spans[b, tree.is_node[b]].tolist()))
        for row in rows[clips:]:
            (start, middle), right = map(
                spans.get, tree.children[row].tolist()
            )
            assert [start, right[1]] == spans[row] and middle == right[0]


@every_case
def test_a_node_is_the_mean_of_contiguous_clips(clips, seed, settings):
    x = videos(clips, seed)
    tree = tree_of(x, settings)
    b, column = tree.is_new.nonzero().T
    start, end = tree.spans[b, column].T
    sums = torch.nn.functional.pad(x.cumsum(dim=1), (0, 0, 1, 0))
    means = (sums[b, end] - sums[b, start]) / (end - start)[:, None]
    torch.testing.assert_close(replay(tree, x, torch.lerp)[b, column], means)


@every_case
def test_leaves_survive_so_there_is_always_an_answer(clips, seed, settings):
    tree = tree_of(videos(clips, seed), settings)
    leaves = [(0, t, t + 1, False) for t in range(clips)]
    for b in range(len(KINDS)):
        nodes = listed(tree, b, hypotheses(tree, with_pairs=False))
        spans = listed(tree, b, hypotheses(tree, with_pairs=True))
        assert nodes[:clips] == spans[:clips] == leaves
        if not settings.regrow:
            assert len({s[1:3] for s in spans}) == len(spans) < 4 * clips
        assert {n[1:3] for n in nodes} <= {s[1:3] for s in spans}
        if settings == RUTHLESS:
            assert nodes == leaves


@every_case
def test_padding_changes_nothing(clips, seed, settings):
    x = videos(clips, seed)
    together = tree_of(x, settings)
    for b in range(len(KINDS)):
        alone = tree_of(x[b : b + 1], settings)
        for mask in ("is_node", "is_new"):
            assert listed(alone, 0, getattr(alone, mask)) == listed(
                together, b, getattr(together, mask)
            )


def test_a_pruned_groups_leaves_merge_again_and_growth_still_ends():
    for clips in (256, 2560):
        x = videos(clips, 0)
        for regrow in (False, True):
            tree = tree_of(x, TreeSettings(regrow=regrow))
            start = tree.spans[..., 0]
            late = tree.is_node & ~tree.pruned & (tree.born > 3)
            assert (late & tree.faded.gather(1, start))[0].any() or not regrow
            assert len(tree.sizes) < 5 * math.log2(clips)
            assert tree.is_node.sum(dim=1).max() < 3 * clips
        assert (tree.is_node.sum(dim=1) > 2 * clips - 1).any()


def test_rounds_grow_with_the_logarithm_even_for_nan():
    for clips in (256, 2560):
        for x in (videos(clips, 0), torch.full((1, clips, 3), math.nan)):
            tree = tree_of(x, TreeSettings(tau=0))
            assert len(tree.sizes) - 1 < 3 * math.log2(clips)
            assert tree.is_node.sum(dim=1).eq(2 * clips - 1).all()
