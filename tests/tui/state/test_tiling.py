import pytest

from heeler.tui.state.tiling import boxes, largest_shape, reading_order

AREAS = [(52, 16), (88, 30), (160, 38), (300, 70), (100, 90)]


def cells(box):
    return [(box.x + x, box.y + y) for x in range(box.width) for y in range(box.height)]


@pytest.mark.parametrize(("width", "height"), AREAS)
def test_tiles_cover_the_area_once_and_stay_readable(width, height):
    for count in range(1, largest_shape(width, height).capacity + 1):
        placed = boxes(count, width, height)
        covered = [cell for box in placed for cell in cells(box)]
        assert len(placed) == count
        assert len(covered) == len(set(covered)) == width * height
        assert all(box.width >= 44 and box.height >= 11 for box in placed)


@pytest.mark.parametrize(("width", "height"), AREAS)
def test_a_tile_keeps_its_row_and_column_as_others_come(width, height):
    def places(count):
        placed = boxes(count, width, height)
        xs, ys = sorted({box.x for box in placed}), sorted({box.y for box in placed})
        return [(xs.index(box.x), ys.index(box.y)) for box in placed]

    for count in range(1, largest_shape(width, height).capacity):
        assert places(count + 1)[:count] == places(count)


def test_reading_order_goes_through_the_pages():
    assert reading_order(6, 88, 30) == [0, 2, 1, 3, 4, 5]
