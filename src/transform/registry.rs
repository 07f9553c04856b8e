//! Dispatch of an operation on the type of its input.

use crate::error::{Error, Result};
use std::any::{Any, TypeId, type_name};
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

/// Something that kernels can do to a value, with all of its parameters.
///
/// An operation is a [`Transform`](crate::transform::Transform) too. To add one of your own,
/// implement this and register its kernels.
pub trait Operation: Any + Send + Sync {
    /// Its name in messages, and for [`Registry::register_named`].
    const NAME: &'static str;
}

type Kernel = Arc<dyn Fn(&mut dyn Any, &dyn Any) -> Result<()> + Send + Sync>;
type Upcast = Arc<dyn Send + Sync + Fn(&mut dyn Any) -> &mut dyn Any>;

/// The kernels of each operation, by the type that they act on.
///
/// It is a value, not a global: [`new`](Self::new) has the built-in kernels, and each copy can be
/// extended to other types.
///
/// ```
/// use forebay::transform::{HorizontalFlip, Image, Registry};
///
/// struct Heading(f32);
/// struct Thermal { image: Image, kelvin_per_level: f32 }
///
/// let mut registry = Registry::new();
/// registry.register(|heading: &mut Heading, _: &HorizontalFlip| Ok(heading.0 = -heading.0))?;
/// registry.inherit(|thermal: &mut Thermal| &mut thermal.image)?;
///
/// let mut heading = Heading(30.0);
/// registry.call(&HorizontalFlip, &mut heading)?;
/// assert_eq!(heading.0, -30.0);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone)]
pub struct Registry {
    /// Keyed by the operation's type, and then the value's.
    kernels: HashMap<(TypeId, TypeId), Kernel>,
    operations: HashMap<&'static str, TypeId>,
    parents: HashMap<TypeId, (TypeId, Upcast)>,
    names: HashMap<TypeId, &'static str>,
    /// The built-in operations and types. No kernel can be added for a pair of them.
    sealed: HashSet<TypeId>,
    /// The plain array types. They could hold an image or a mask, so nothing can inherit from them.
    plain: HashSet<TypeId>,
}

/// A type's name without its module paths.
fn short_name(name: &str) -> String {
    let parts = name.split_inclusive(['<', '>', ',', ' ', '(', '[', '&']);
    parts.map(|part| part.rsplit("::").next().unwrap_or(part)).collect()
}

fn cast<T: Any>(value: &mut dyn Any) -> &mut T {
    value.downcast_mut().expect("kernels and parents are kept by type")
}

impl Registry {
    /// A registry of what `fill` registers, none of which can be overridden afterwards.
    pub(crate) fn built_in(plain: &[TypeId], fill: impl FnOnce(&mut Self) -> Result<()>) -> Self {
        let (kernels, operations, parents, names, sealed) = Default::default();
        let mut registry = Self {
            kernels,
            operations,
            parents,
            names,
            sealed,
            plain: plain.iter().copied().collect(),
        };
        fill(&mut registry).expect("each built-in kernel is registered once");
        registry.sealed = registry
            .kernels
            .keys()
            .flat_map(|&(operation, type_id)| [operation, type_id])
            .collect();
        registry
    }

    /// Registers the kernel of operation `O` for the type `T`. It changes the value in place.
    ///
    /// Fails if there is such a kernel already, or if both `O` and `T` are built in.
    pub fn register<T: Any, O: Operation>(
        &mut self,
        kernel: impl Fn(&mut T, &O) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        if *self.operations.entry(O::NAME).or_insert(TypeId::of::<O>()) != TypeId::of::<O>() {
            return Err(Error::config(format!(
                "another operation is called `{}` already",
                O::NAME
            )));
        }
        self.register_named(O::NAME, move |value, operation| {
            kernel(value, operation.downcast_ref().expect("a name belongs to one operation"))
        })
    }

    /// As [`register`](Self::register), for the operation with this [name](Operation::NAME). The
    /// kernel can downcast its second argument to that operation. Fails if the name is unknown.
    pub fn register_named<T: Any>(
        &mut self,
        name: &str,
        kernel: impl Fn(&mut T, &dyn Any) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let Some(&operation) = self.operations.get(name) else {
            let mut known: Vec<_> = self.operations.keys().copied().collect();
            known.sort_unstable();
            return Err(Error::config(format!(
                "there is no operation `{name}`, only {}",
                known.join(", ")
            )));
        };
        let (type_id, type_shown) = (TypeId::of::<T>(), short_name(type_name::<T>()));
        if self.sealed.contains(&operation) && self.sealed.contains(&type_id) {
            return Err(Error::config(format!(
                "`{name}` cannot be changed for the built-in type {type_shown}"
            ))
            .help("wrap it in a type of your own, which can `inherit` the other kernels"));
        }
        if self.kernels.contains_key(&(operation, type_id)) {
            return Err(Error::config(format!("`{name}` has a kernel for {type_shown} already")));
        }
        self.names.insert(type_id, type_name::<T>());
        self.kernels.insert(
            (operation, type_id),
            Arc::new(move |value, operation| kernel(cast(value), operation)),
        );
        Ok(())
    }

    /// Lets `T` use the kernels of its part `P` wherever it has none of its own. The rest of it is
    /// left as it is.
    ///
    /// Fails if `T` is built in or has a parent, if that would make a loop, and if `P` is a plain
    /// array, which does not say whether it is an image or a mask.
    pub fn inherit<T: Any, P: Any>(&mut self, part: fn(&mut T) -> &mut P) -> Result<()> {
        let (type_id, parent) = (TypeId::of::<T>(), TypeId::of::<P>());
        let problem = if self.sealed.contains(&type_id) {
            "it is built in"
        } else if self.parents.contains_key(&type_id) {
            "it has a parent already"
        } else if self.plain.contains(&parent) {
            "a plain array does not say what it holds; use an `Image` or a `Mask`"
        } else if self.ancestry(parent).any(|ancestor| ancestor == type_id) {
            "it would be its own ancestor"
        } else {
            self.names.insert(type_id, type_name::<T>());
            self.parents.insert(type_id, (parent, Arc::new(move |value| part(cast(value)))));
            return Ok(());
        };
        let [type_id, parent] = [type_name::<T>(), type_name::<P>()].map(short_name);
        Err(Error::config(format!("{type_id} cannot inherit from {parent}: {problem}")))
    }

    /// Applies `operation` to one value. If there is no kernel for its type, the error lists the
    /// types that have one.
    pub fn call<O: Operation, T: Any>(&self, operation: &O, value: &mut T) -> Result<()> {
        if self.try_call(operation, value)? {
            return Ok(());
        }
        let has_kernel = |type_id| {
            self.ancestry(type_id)
                .any(|type_id| self.kernels.contains_key(&(TypeId::of::<O>(), type_id)))
        };
        let mut supported: Vec<_> = self
            .names
            .iter()
            .filter(|known| has_kernel(*known.0))
            .map(|known| short_name(known.1))
            .collect();
        supported.sort_unstable();
        let (name, given) = (O::NAME, short_name(type_name::<T>()));
        Err(Error::config(format!(
            "`{name}` does not support {given}; it supports {}",
            supported.join(", ")
        )))
    }

    /// Calls the kernel for the value's type, or else for its nearest ancestor that has one. Returns
    /// whether there was such a kernel.
    pub(crate) fn try_call<O: Operation>(
        &self,
        operation: &O,
        mut value: &mut dyn Any,
    ) -> Result<bool> {
        if !self.operations.contains_key(O::NAME) {
            return Err(Error::config(format!("`{}` has no kernel for any type", O::NAME)));
        }
        loop {
            let type_id = (*value).type_id();
            if let Some(kernel) = self.kernels.get(&(TypeId::of::<O>(), type_id)) {
                return kernel(value, operation)
                    .map(|()| true)
                    .map_err(|error| error.context(O::NAME));
            }
            let Some((_, part)) = self.parents.get(&type_id) else { return Ok(false) };
            value = part(value);
        }
    }

    /// `value` or its nearest ancestor, if that is a `T`.
    pub(crate) fn find<'a, T: Any>(&self, mut value: &'a mut dyn Any) -> Option<&'a mut T> {
        while !value.is::<T>() {
            value = self.parents.get(&(*value).type_id())?.1(value);
        }
        value.downcast_mut()
    }

    /// A type, and then its ancestors.
    pub(crate) fn ancestry(&self, type_id: TypeId) -> impl Iterator<Item = TypeId> {
        std::iter::successors(Some(type_id), |type_id| Some(self.parents.get(type_id)?.0))
    }

    pub(crate) fn is_plain(&self, type_id: TypeId) -> bool {
        self.plain.contains(&type_id)
    }

    pub(crate) fn name_of(&self, type_id: TypeId) -> String {
        short_name(self.names.get(&type_id).unwrap_or(&"a value"))
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Registry({} kernels)", self.kernels.len())
    }
}
