//! Solves a small tridiagonal matrix by QR steps, which are quicker there than merges.

use super::merge::{Solver, TOLERANCE, givens};
use crate::{Error, Result};
use std::ops::Range;

/// With Wilkinson's shift, an eigenvalue takes about two.
const MOST_STEPS: usize = 100;

impl Solver {
    /// It overwrites the `e` of `part`.
    pub fn iterate(&mut self, part: Range<usize>) -> Result {
        let (first, last) = (part.start, part.end - 1);
        self.edges[0][first + 1..=last].fill(0.0);
        self.edges[1][first..last].fill(0.0);
        let link = self.e[first..last].iter().fold(0.0, |most, &e| e.max(most));
        let unit = self.normalize(part.clone(), [link, 0.0]);
        self.e[first..last].iter_mut().for_each(|e| *e /= unit);
        for end in (first + 1..=last).rev() {
            let mut steps = 0..MOST_STEPS;
            while self.is_linked(end - 1) {
                steps.next().ok_or(Error::NoConvergence)?;
                let start =
                    (first..end).rfind(|&row| !self.is_linked(row)).map_or(first, |row| row + 1);
                self.chase_bulge(start..end, &part);
            }
        }
        self.d[part].iter_mut().for_each(|d| *d *= unit);
        Ok(())
    }

    /// A smaller link would not change the shift, and so would stay.
    fn is_linked(&self, row: usize) -> bool {
        self.e[row].abs() > TOLERANCE * self.d[row].abs().max(self.d[row + 1].abs()).max(0.25)
    }

    /// One implicit step, on the rows that these `links` join.
    fn chase_bulge(&mut self, links: Range<usize>, part: &Range<usize>) {
        let (half, link) =
            ((self.d[links.end - 1] - self.d[links.end]) / 2.0, self.e[links.end - 1]);
        let shift = self.d[links.end]
            - link * link / (half + (half * half + link * link).sqrt().copysign(half));
        let (mut kept, mut bulge) = (self.d[links.start] - shift, self.e[links.start]);
        for row in links.clone() {
            let rotation @ [cosine, sine] = givens(kept, bulge);
            if row > links.start {
                self.e[row - 1] = cosine * kept + sine * bulge;
            }
            let (gap, link) = (self.d[row] - self.d[row + 1], self.e[row]);
            let moved = sine * (sine * gap - 2.0 * cosine * link);
            (self.d[row], self.d[row + 1]) = (self.d[row] - moved, self.d[row + 1] + moved);
            self.e[row] = (cosine - sine) * (cosine + sine) * link - cosine * sine * gap;
            if row + 1 < links.end {
                (kept, bulge) = (self.e[row], sine * self.e[row + 1]);
                self.e[row + 1] *= cosine;
            }
            self.rotate([row, row + 1], rotation, part, 1);
        }
    }
}
