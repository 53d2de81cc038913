//! Online bin packing. Items cross one at a time, so a program cannot look ahead.

use rase_sdk::{Source, exec::json};

use crate::{Candidate, Problem, index, infeasible, programs, uniform};

const ITEMS: usize = 600;
const CAPACITY: u32 = 100;

pub struct Packing;

impl Problem for Packing {
    const ID: &str = "bin-packing";
    const VERSION: &str = "2";
    const SUMMARY: &str = "Pack items into the fewest bins, as they arrive";
    const STATEMENT: &str = "Write `def choose(item, rooms)`. 600 items arrive one at a time, and \
        each must go into a bin of size 100 at once. An item's size is a whole number, about 40 on \
        average and seldom under 10 or over 70. `rooms[i]` is the room left in bin `i`. Return the \
        index of a bin with room for the item, or `len(rooms)` for a new bin. The fewer bins, the \
        better.";
    const PROGRAMS: [&str; 3] = programs!("packing");
    const ANCHORS: [f64; 4] = [1.289, 1.049, 1.012, 1.0];

    fn attempt(source: &mut Source, program: &Candidate) -> Result<(f64, String), String> {
        let (mut rooms, mut total) = (Vec::new(), 0);
        for _ in 0..ITEMS {
            // Weibull, of scale 45 and shape 3.
            let item = (45.0 * (-uniform(source, 0.0, 1.0).ln()).cbrt()).round() as u32;
            let item = item.clamp(1, CAPACITY);
            let returned = program.call("place", &[json!(item)])?;
            let bin = index(&returned, rooms.len() + 1);
            let bin =
                bin.ok_or_else(|| infeasible(&returned, "the index of a bin, or len(rooms)"))?;
            rooms.extend((bin == rooms.len()).then_some(CAPACITY));
            let room = rooms[bin];
            rooms[bin] = room.checked_sub(item).ok_or_else(|| {
                format!(
                    "It is infeasible: it put an item of {item} into a bin with room for {room}."
                )
            })?;
            total += item;
        }
        let ratio = rooms.len() as f64 / f64::from(total.div_ceil(CAPACITY));
        Ok((ratio, format!("Its {} bins are {ratio:.3} times a lower bound.", rooms.len())))
    }
}
