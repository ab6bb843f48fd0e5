//! Finds the place in a request for each fact about a launch, so that a later one replaces it.

use crate::{
    Request,
    proto::{ArgumentFact, Specialization, VariableFact},
};

impl Request {
    /// The kernel's entry in `options.specializations`, which is added if there is none.
    pub fn specialization_mut(&mut self, kernel: &str) -> &mut Specialization {
        entry(&mut self.options.specializations, kernel, |it| &mut it.kernel)
    }

    /// The same for one of its arguments, by its index in decimal or its name.
    pub fn argument_mut(&mut self, kernel: &str, argument: &str) -> &mut ArgumentFact {
        entry(&mut self.specialization_mut(kernel).arguments, argument, |it| &mut it.argument)
    }

    /// The same for a variable that it reads.
    pub fn variable_mut(&mut self, kernel: &str, variable: &str) -> &mut VariableFact {
        entry(&mut self.specialization_mut(kernel).variables, variable, |it| &mut it.variable)
    }
}

fn entry<'a, T: Default>(
    list: &'a mut Vec<T>,
    name: &str,
    name_of: fn(&mut T) -> &mut String,
) -> &'a mut T {
    let index = list.iter_mut().position(|each| name_of(each) == name).unwrap_or(list.len());
    if index == list.len() {
        list.push(T::default());
        name.clone_into(name_of(&mut list[index]));
    }
    &mut list[index]
}
