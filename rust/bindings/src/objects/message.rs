//! Allocates and frees message objects. Each is a Python object that owns a core `Record`.
//!
//! A message may have an attachment: Python objects that are never saved, such as the SDK's
//! response. Only that can be part of a reference cycle, so the garbage collector tracks no other
//! message.
//!
//! The messages of one load are allocated together, in slabs. With Python's allocator, each one
//! that outlived the others would pin an arena of a megabyte. Free-threaded CPython gets no slabs:
//! its lists may read the count of a freed object, which is sound only in memory from its own
//! allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};

use chatcodec_core::memory::out_of_memory;
use chatcodec_core::message::record::Record;
use chatcodec_core::message::role::Role;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyType};

use crate::ffi::classes::has_layout;
use crate::ffi::gil::{make_immortal, may_run_python};
use crate::ffi::{Object, values};
use crate::text;

const HAS_GIL: bool = cfg!(not(Py_GIL_DISABLED));
const SLAB_OBJECTS: usize = 128;

/// The layout of an instance of `Record`.
#[repr(C)]
pub struct MessageObject {
    head: PyObject,
    pub role: *mut PyObject,
    /// The attachment, or null.
    attached: *mut PyObject,
    /// The slab that it is in, or null. Without a GIL the array is empty.
    slab: [*mut Slab; HAS_GIL as usize],
    record: Record,
}

/// The memory of a message that the collector does not track. It still has room for the collector's
/// header, where CPython 3.14 may write while it defers freeing an object. Without a GIL there is
/// no such header.
#[repr(C)]
struct UntrackedMessage {
    gc_header: [usize; if HAS_GIL { 2 } else { 0 }],
    object: MessageObject,
}

/// The header of an allocation of many `UntrackedMessage`s. The GIL guards its count.
struct Slab {
    ref_count: usize,
    layout: Layout,
}

/// By `Role`: the Python class, and the role's name if it is a known one.
pub struct MessageClasses([(Py<PyType>, Option<Py<PyAny>>); Role::ALL.len()]);

impl MessageClasses {
    /// Check each class, and give it this module's destructor in place of Python's own.
    ///
    /// # Safety
    /// The instances of `base` must be `MessageObject`s, and Python must be unable to make one.
    pub unsafe fn new(by_role: &Bound<'_, PyDict>, base: &Bound<'_, PyType>) -> PyResult<Self> {
        let [system, user, assistant, tool, other] = Role::ALL.map(|role| {
            let class = by_role.as_any().get_item(role.name())?.cast_into::<PyType>()?;
            if !has_layout(&class, base, size_of::<MessageObject>()) {
                return Err(PyTypeError::new_err(
                    "a message class must extend Record with empty __slots__",
                ));
            }
            // SAFETY: its instances have exactly the layout of `base`, so these functions fit them.
            unsafe {
                let class = class.as_type_ptr();
                (*class).tp_dealloc = Some(dealloc);
                (*class).tp_free = Some(free);
                (*class).tp_is_gc = Some(is_tracked);
            }
            make_immortal(&class);
            let name =
                role.name().map(|name| PyString::intern(base.py(), name).into_any().unbind());
            Ok((class.unbind(), name))
        });
        Ok(Self([system?, user?, assistant?, tool?, other?]))
    }

    pub fn class<'py>(&self, py: Python<'py>, role: Role) -> &Bound<'py, PyType> {
        self.0[role as usize].0.bind(py)
    }

    #[inline(always)]
    pub fn role_of(&self, class: &Object<'_>) -> Option<Role> {
        Role::ALL.into_iter().find(|role| class.is(&self.0[*role as usize].0))
    }

    /// A message of the class that its role calls for.
    #[inline(always)]
    pub fn make<'py>(
        &self,
        py: Python<'py>,
        record: Record,
        attached: Option<Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let (class, role) = self.class_and_role(py, &record)?;
        // SAFETY: `new` checked that the class has this layout. A tracked object is hidden
        // from the collector until its fields are written.
        unsafe {
            if attached.is_none() {
                let memory = ffi::PyObject_Malloc(size_of::<UntrackedMessage>());
                let memory = NonNull::new(memory).unwrap_or_else(|| out_of_memory()).as_ptr();
                return Ok(init_fields(
                    init_header(memory.cast(), class),
                    role,
                    None,
                    null_mut(),
                    record,
                ));
            }
            let memory = may_run_python!(
                PyType_GenericAlloc(class => *mut PyTypeObject, 0 => isize) -> *mut PyObject
            );
            if memory.is_null() {
                return Err(PyErr::fetch(py));
            }
            ffi::PyObject_GC_UnTrack(memory.cast());
            let message = init_fields(memory.cast(), role, attached, null_mut(), record);
            ffi::PyObject_GC_Track(memory.cast());
            Ok(message)
        }
    }

    #[inline(always)]
    fn class_and_role<'py>(
        &self,
        py: Python<'py>,
        record: &Record,
    ) -> PyResult<(*mut PyTypeObject, Object<'py>)> {
        let (class, name) = &self.0[record.role() as usize];
        let name = match name {
            Some(known) => known.bind(py).clone(),
            None => text::key(py, record.view().role_name())?,
        };
        Ok((class.as_ptr().cast(), name))
    }
}

/// Makes the messages of one list, in slabs if there are enough of them.
pub struct ListAllocator<'py> {
    py: Python<'py>,
    classes: &'static MessageClasses,
    /// The slab being filled, to which this holds a reference, and the unused part of it.
    slab: *mut Slab,
    free: std::ops::Range<*mut UntrackedMessage>,
    expected: usize,
}

impl<'py> ListAllocator<'py> {
    pub fn new(py: Python<'py>, classes: &'static MessageClasses, expected: usize) -> Self {
        Self { py, classes, slab: null_mut(), free: null_mut()..null_mut(), expected }
    }

    #[inline(always)]
    pub fn make(&mut self, record: Record) -> PyResult<Object<'py>> {
        if self.free.is_empty() {
            if !HAS_GIL || self.expected < 8 {
                return self.classes.make(self.py, record, None);
            }
            self.open_slab();
        }
        let (class, role) = self.classes.class_and_role(self.py, &record)?;
        let (memory, slab) = (self.free.start, self.slab);
        // SAFETY: the memory is unused, and in a slab that this holds. The class was checked.
        unsafe {
            self.free.start = memory.add(1);
            (*slab).ref_count += 1;
            Ok(init_fields(init_header(memory, class), role, None, slab, record))
        }
    }

    fn open_slab(&mut self) {
        let count = self.expected.min(SLAB_OBJECTS);
        self.expected -= count;
        let (layout, objects_at) = Layout::array::<UntrackedMessage>(count)
            .and_then(|objects| Layout::new::<Slab>().extend(objects))
            .expect("a slab is small");
        // SAFETY: the layout is not empty, and has the slab first and the objects at that offset.
        // The last slab is null or held.
        unsafe {
            let start = NonNull::new(System.alloc(layout)).unwrap_or_else(|| out_of_memory());
            start.cast().write(Slab { ref_count: 1, layout });
            release(std::mem::replace(&mut self.slab, start.cast().as_ptr()));
            let first = start.add(objects_at).cast::<UntrackedMessage>().as_ptr();
            self.free = first..first.add(count);
        }
    }
}

impl Drop for ListAllocator<'_> {
    fn drop(&mut self) {
        // SAFETY: it is null or held.
        unsafe { release(self.slab) }
    }
}

/// # Safety
/// The slab must be null, or held by the caller, who gives it up. The GIL must be held.
#[inline(always)]
unsafe fn release(slab: *mut Slab) {
    // SAFETY: the caller's promise. It is freed with the layout that it was made with.
    unsafe {
        if !slab.is_null() {
            (*slab).ref_count -= 1;
            if (*slab).ref_count == 0 {
                System.dealloc(slab.cast(), (*slab).layout);
            }
        }
    }
}

/// # Safety
/// `memory` must be unused, and `class` one of a `MessageClasses`.
#[inline(always)]
unsafe fn init_header(
    memory: *mut UntrackedMessage,
    class: *mut PyTypeObject,
) -> *mut MessageObject {
    // SAFETY: the caller's promise.
    unsafe {
        (&raw mut (*memory).gc_header).write([0; _]);
        ffi::PyObject_Init((&raw mut (*memory).object).cast(), class).cast()
    }
}

/// # Safety
/// `memory` must be a new object with only its header written. With something `attached`, it must
/// be from `PyType_GenericAlloc`. Otherwise it must be in an `UntrackedMessage`, which is in `slab`
/// or, if that is null, from `PyObject_Malloc`.
#[inline(always)]
unsafe fn init_fields<'py>(
    memory: *mut MessageObject,
    role: Object<'py>,
    attached: Option<Object<'py>>,
    slab: *mut Slab,
    record: Record,
) -> Object<'py> {
    let py = role.py();
    // SAFETY: the caller's promise.
    unsafe {
        (&raw mut (*memory).role).write(role.into_ptr());
        (&raw mut (*memory).attached).write(attached.map_or(null_mut(), Bound::into_ptr));
        (&raw mut (*memory).slab).write([slab; _]);
        (&raw mut (*memory).record).write(record);
        Bound::from_owned_ptr(py, memory.cast())
    }
}

#[inline(always)]
fn as_message(object: &Object<'_>) -> Option<*mut MessageObject> {
    // SAFETY: the object is live, and so is its class.
    let destructor = unsafe { (*object.get_type_ptr()).tp_dealloc? };
    // Only this module makes instances of the classes that have this destructor.
    std::ptr::fn_addr_eq(destructor, dealloc as ffi::destructor).then(|| object.as_ptr().cast())
}

/// The record of a message object.
#[inline(always)]
pub fn record_of<'a>(object: &'a Object<'_>) -> Option<&'a Record> {
    // SAFETY: the object is live for as long, and its record never changes.
    as_message(object).map(|message| unsafe { &(*message).record })
}

/// The `role` of a message object.
#[inline(always)]
pub fn role_of<'py>(object: &Object<'py>) -> Option<Object<'py>> {
    // SAFETY: the object is live, and the field is a reference of its own that never changes.
    Some(unsafe { Bound::from_borrowed_ptr(object.py(), (*as_message(object)?).role) })
}

/// The attachment of a message object.
#[inline(always)]
pub fn attachment_of<'py>(object: &Object<'py>) -> Option<Object<'py>> {
    // SAFETY: the object is live, and the field is null or a reference of its own.
    unsafe { Bound::from_borrowed_ptr_or_opt(object.py(), (*as_message(object)?).attached) }
}

#[inline(never)]
pub unsafe extern "C" fn dealloc(object: *mut PyObject) {
    // SAFETY: Python calls this once, while attached, for an object that `init_fields` describes.
    unsafe {
        let (message, class) = (object.cast::<MessageObject>(), ffi::Py_TYPE(object));
        let attached = (*message).attached;
        let slab = (*message).slab.first().copied().unwrap_or_default();
        if !attached.is_null() {
            ffi::PyObject_GC_UnTrack(object.cast());
        }
        ffi::Py_DECREF((*message).role);
        (&raw mut (*message).record).drop_in_place();
        if !slab.is_null() {
            release(slab);
        } else if attached.is_null() {
            ffi::PyObject_Free(
                object.byte_sub(std::mem::offset_of!(UntrackedMessage, object)).cast(),
            );
        } else {
            ffi::PyObject_GC_Del(object.cast());
            if values::may_recurse(attached) {
                values::release_in_tuple(attached);
            } else {
                may_run_python!(Py_DecRef(attached => *mut PyObject) -> ());
            }
        }
        ffi::Py_DECREF(class.cast());
    }
}

/// Never called. It exists because Python refuses to assign `__class__` between classes whose
/// `tp_free` differs, which keeps messages out of classes with another destructor.
unsafe extern "C" fn free(_: *mut c_void) {}

pub unsafe extern "C" fn is_tracked(object: *mut PyObject) -> c_int {
    // SAFETY: Python calls this for a live message.
    c_int::from(unsafe { !(*object.cast::<MessageObject>()).attached.is_null() })
}

/// There is no `tp_clear`: as with a tuple, any cycle also passes through something mutable.
pub unsafe extern "C" fn traverse(
    object: *mut PyObject,
    visit: ffi::visitproc,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: Python calls this for a live message, whose references are live too.
    unsafe {
        let attached = (*object.cast::<MessageObject>()).attached;
        match visit(ffi::Py_TYPE(object).cast(), argument) {
            0 if !attached.is_null() => visit(attached, argument),
            stop => stop,
        }
    }
}
