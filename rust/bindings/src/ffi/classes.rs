//! Direct access to the instances of Python classes that have only `__slots__`, such as the parts.
//!
//! It skips `__init__` and attribute look-up, so each class's layout is checked first.

use std::ffi::c_void;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::gil::{make_immortal, may_run_python};
use super::{Object, borrowing, values};

/// A Python class whose instances are `N` slots and nothing else.
pub struct SlotsClass<const N: usize> {
    class: Py<PyType>,
    offsets: [isize; N],
}

impl<const N: usize> SlotsClass<N> {
    /// Check the class, and give it a faster destructor. `slots` must name all of its slots, and
    /// sets their order for the other methods.
    pub fn new(class: Object<'_>, slots: [&str; N]) -> PyResult<Self> {
        let (class, mut offsets) = (class.cast_into::<PyType>()?, [0; N]);
        for (offset, slot) in offsets.iter_mut().zip(slots) {
            *offset = slot_offset(&class, slot)?;
        }
        let mut places = (0..N).map(|slot| size_of::<PyObject>() + slot * size_of::<usize>());
        if !has_layout(
            &class,
            &class.py().get_type::<PyAny>(),
            size_of::<PyObject>() + N * size_of::<usize>(),
        ) || !places.all(|place| offsets.contains(&place.cast_signed()))
        {
            return Err(PyTypeError::new_err(format!(
                "{class} must have only the slots {slots:?}"
            )));
        }
        // SAFETY: its instances are the head and `N` slots. Python's own destructor also looks for
        // a dict, weak references and a finalizer, which takes longer than making an instance.
        unsafe { (*class.as_type_ptr()).tp_dealloc = Some(dealloc::<N>) };
        make_immortal(&class);
        Ok(Self { class: class.unbind(), offsets })
    }

    #[inline(always)]
    pub fn class<'py>(&self, py: Python<'py>) -> &Bound<'py, PyType> {
        self.class.bind(py)
    }

    /// A new instance. The garbage collector does not track it, so a cycle through it would leak.
    #[inline(always)]
    pub fn make<'py>(&self, py: Python<'py>, values: [Object<'py>; N]) -> PyResult<Object<'py>> {
        // SAFETY: each offset is that of a slot of this class, which starts out null. `has_layout`
        // saw that the class supports the collector, so the new instance is tracked.
        unsafe {
            let class = self.class.as_ptr().cast();
            let made = may_run_python!(
                PyType_GenericAlloc(class => *mut PyTypeObject, 0 => isize) -> *mut PyObject
            );
            let made = Bound::from_owned_ptr_or_err(py, made)?;
            ffi::PyObject_GC_UnTrack(made.as_ptr().cast());
            for (offset, value) in self.offsets.into_iter().zip(values) {
                made.as_ptr().byte_offset(offset).cast::<*mut PyObject>().write(value.into_ptr());
            }
            Ok(made)
        }
    }

    #[inline(always)]
    pub fn is_class_of(&self, object: &Object<'_>) -> bool {
        object.get_type_ptr().cast() == self.class.as_ptr()
    }

    /// One slot of an instance of exactly this class, if it is set.
    #[inline(always)]
    pub fn slot<'py>(&self, object: &Object<'py>, slot: usize) -> Option<Object<'py>> {
        // SAFETY: the offset is that of a slot of the object's class.
        self.is_class_of(object).then(|| unsafe { borrowing::slot(object, self.offsets[slot]) })?
    }

    /// Every slot of an instance of exactly this class, if all are set.
    #[inline(always)]
    pub fn read<'py>(&self, object: &Object<'py>) -> Option<[Object<'py>; N]> {
        self.is_class_of(object).then_some(())?;
        let slots: [_; N] = std::array::from_fn(|slot| self.slot(object, slot));
        slots.iter().all(Option::is_some).then(|| slots.map(|slot| slot.expect("it is set")))
    }
}

unsafe extern "C" fn dealloc<const N: usize>(object: *mut PyObject) {
    // SAFETY: Python calls this once for an instance, whose `N` slots follow its head. A subclass
    // has cleared what it adds, and leaves it to this function to release the class.
    unsafe {
        let class = ffi::Py_TYPE(object);
        ffi::PyObject_GC_UnTrack(object.cast());
        for slot in 0..N {
            let member = *object.add(1).cast::<*mut PyObject>().add(slot);
            if !member.is_null() {
                values::release_member(member);
            }
        }
        ffi::PyObject_GC_Del(object.cast());
        ffi::Py_DECREF(class.cast());
    }
}

/// Whether the class is a Python subclass of `base` whose instances take `size` bytes, and have no
/// dict and no weak references. It reads the C fields, because a metaclass can fake the attributes.
pub fn has_layout(class: &Bound<'_, PyType>, base: &Bound<'_, PyType>, size: usize) -> bool {
    // SAFETY: a live class keeps its bases alive, and the last of them, `object`, is immutable.
    unsafe {
        let (own, mut root) = (class.as_type_ptr(), class.as_type_ptr());
        while ffi::PyType_HasFeature(root, ffi::Py_TPFLAGS_IMMUTABLETYPE) == 0 {
            root = (*root).tp_base;
        }
        class.is_exact_instance_of::<PyType>()
            && root != own
            && root == base.as_type_ptr()
            && ffi::PyType_IS_GC(own) != 0
            && (*own).tp_basicsize == size.cast_signed()
            && [(*own).tp_itemsize, (*own).tp_dictoffset, (*own).tp_weaklistoffset] == [0; 3]
    }
}

/// Where instances of the class keep an object slot.
pub fn slot_offset(class: &Bound<'_, PyType>, slot: &str) -> PyResult<isize> {
    let descriptor = class.getattr(slot)?;
    // SAFETY: it is read as a member descriptor only after its type is seen to be that.
    unsafe {
        if descriptor.get_type_ptr() == &raw mut ffi::PyMemberDescr_Type {
            let member = &*descriptor.as_ptr().cast::<ffi::PyMemberDescrObject>();
            if (*member.d_member).type_code == ffi::Py_T_OBJECT_EX
                && ffi::PyType_IsSubtype(class.as_type_ptr(), member.d_common.d_type) == 1
            {
                return Ok((*member.d_member).offset);
            }
        }
    }
    Err(PyTypeError::new_err(format!("the class needs a slot named {slot}")))
}

/// Leak a table of definitions, because Python keeps pointers into it.
pub fn leak<T>(table: T) -> *mut c_void {
    Box::into_raw(Box::new(table)).cast()
}
