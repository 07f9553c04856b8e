//! Rigid camera poses.

use crate::error::{Error, Result};
use std::array::from_fn;

type Vector = [f64; 3];
pub(super) type Matrix = [[f64; 4]; 4];

/// Poses are often stored with three or four digits.
const TOLERANCE: f64 = 5e-3;
/// A camera further from the origin than this marks a failed reconstruction.
const FURTHEST: f64 = 1000.0;

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

/// `None` if there is no direction to speak of.
fn unit(vector: Vector) -> Option<Vector> {
    let length = dot(vector, vector).sqrt();
    (length > 1e-6).then(|| vector.map(|x| x / length))
}

/// A camera's axes and position in the scene.
#[derive(Clone, Copy)]
pub(super) struct Pose {
    axes: [Vector; 3],
    position: Vector,
}

impl Pose {
    /// Inverts a world-to-camera matrix.
    pub fn from_w2c(w2c: &Matrix) -> Result<Self> {
        let rows: [Vector; 3] = from_fn(|row| from_fn(|column| w2c[row][column]));
        let near = |value: f64, wanted: bool| (value - f64::from(wanted)).abs() <= TOLERANCE;
        let determinant = dot(cross(rows[0], rows[1]), rows[2]);
        let flaw = if !(0..4).all(|column| near(w2c[3][column], column == 3)) {
            Some(format!("its last row is {:?}", w2c[3]))
        } else if !near(determinant, true) {
            Some(format!("its determinant is {determinant:.4}"))
        } else {
            (!(0..9).all(|n| near(dot(rows[n / 3], rows[n % 3]), n / 3 == n % 3)))
                .then(|| "it shears or stretches".into())
        };
        if let Some(flaw) = flaw {
            return Err(Error::corrupt(format!("its pose is not rigid: {flaw}")));
        }
        let axes: [Vector; 3] =
            from_fn(|i| cross(rows[(i + 1) % 3], rows[(i + 2) % 3]).map(|x| x / determinant));
        let position: Vector =
            from_fn(|i| -(0..3).map(|axis| axes[axis][i] * w2c[axis][3]).sum::<f64>());
        match position.iter().all(|x| x.abs() <= FURTHEST) {
            true => Ok(Self { axes, position }),
            false => Err(Error::corrupt(format!(
                "its camera is at {position:?}, beyond {FURTHEST} from the origin"
            ))),
        }
    }

    /// The mean position, looking along the mean z, with the mean y made square to that. Cameras
    /// whose axes cancel out get the first one's.
    pub fn mean(poses: &[Self]) -> Self {
        let mean = |part: fn(&Self) -> Vector| -> Vector {
            from_fn(|i| poses.iter().map(|p| part(p)[i]).sum::<f64>() / poses.len() as f64)
        };
        let axes = unit(mean(|pose| pose.axes[2])).and_then(|z| {
            let y = mean(|pose| pose.axes[1]);
            let y = unit(from_fn(|i| y[i] - dot(y, z) * z[i]))?;
            Some([cross(y, z), y, z])
        });
        Self { axes: axes.unwrap_or(poses[0].axes), position: mean(|pose| pose.position) }
    }

    /// The same pose in the coordinates of `origin`.
    pub fn seen_from(&self, origin: &Self) -> Self {
        let turned = |vector| origin.axes.map(|axis| dot(axis, vector));
        Self {
            axes: self.axes.map(turned),
            position: turned(from_fn(|i| self.position[i] - origin.position[i])),
        }
    }

    /// The largest absolute coordinate.
    pub fn reach(&self) -> f64 {
        self.position.iter().fold(0.0, |most, x| x.abs().max(most))
    }

    /// The camera-to-world matrix, with the position divided by `scale`.
    pub fn matrix(&self, scale: f64) -> Matrix {
        let row = |i: usize| {
            [self.axes[0][i], self.axes[1][i], self.axes[2][i], self.position[i] / scale]
        };
        [row(0), row(1), row(2), [0.0, 0.0, 0.0, 1.0]]
    }
}
