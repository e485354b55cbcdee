package cluster

import (
	"fmt"
	"reflect"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// What the cache keeps of one tenant's object, in bytes of memory.
const (
	maxObjectBytes   = 512 << 10
	maxMetadataBytes = 64 << 10
	// maxAnnotationBytes is longer than any name that an annotation can refer to.
	maxAnnotationBytes = 1 << 10
	// maxDetailBytes is longer than any verdict that certfence writes.
	maxDetailBytes = 32 << 10
)

// tooLargeMark contains a space, so no object from an API server can have it as an annotation key.
const tooLargeMark = "certfence.io/too large"

// boundedAnnotation cuts a value where that changes no verdict. A shim copies
// and parses its owner's annotations, so those stay whole.
func boundedAnnotation(kind Kind, key, value string) string {
	limit := maxAnnotationBytes
	if isReport(key) {
		limit = maxDetailBytes
	}
	if len(value) <= limit || kind.IsOwner() {
		return value
	}
	return strings.Clone(value[:limit])
}

// emptyIfTooLarge leaves a tenant's object only its identity and a mark, if it is past the limits.
// Policies and cluster-scoped objects are the operator's own.
func emptyIfTooLarge(kind Kind, object client.Object) {
	if !kind.Namespaced() || kind == ConfigMap {
		return
	}
	whole := reflect.ValueOf(object).Elem()
	metadata := whole.FieldByName("ObjectMeta")
	if referencedBytes(metadata) <= maxMetadataBytes && referencedBytes(whole) <= maxObjectBytes {
		return
	}
	namespace, name := object.GetNamespace(), object.GetName()
	uid, version := object.GetUID(), object.GetResourceVersion()
	whole.SetZero()
	object.SetNamespace(namespace)
	object.SetName(name)
	object.SetUID(uid)
	object.SetResourceVersion(version)
	object.SetAnnotations(map[string]string{tooLargeMark: ""})
}

func wasEmptied(object client.Object) bool {
	_, emptied := object.GetAnnotations()[tooLargeMark]
	return emptied
}

// unlessTooLarge returns an error for an object that was emptied, so that nothing is concluded from it.
func unlessTooLarge(key Key, object client.Object) (client.Object, error) {
	if object != nil && wasEmptied(object) {
		return nil, fmt.Errorf(
			"%s %s/%s is too large: certfence keeps at most %d KiB of an object, and %d KiB of its metadata",
			key.Kind, key.Namespace, key.Name, maxObjectBytes>>10, maxMetadataBytes>>10)
	}
	return object, nil
}

// referencedBytes estimates the memory that a value of an API type points to.
func referencedBytes(value reflect.Value) (bytes int) {
	switch value.Kind() {
	case reflect.String:
		return value.Len()
	case reflect.Pointer:
		if !value.IsNil() {
			return int(value.Type().Elem().Size()) + referencedBytes(value.Elem())
		}
	case reflect.Slice:
		for i := range value.Len() {
			bytes += int(value.Type().Elem().Size()) + referencedBytes(value.Index(i))
		}
	case reflect.Map:
		entrySize := int(value.Type().Key().Size() + value.Type().Elem().Size())
		for key, element := range value.Seq2() {
			bytes += entrySize + referencedBytes(key) + referencedBytes(element)
		}
	case reflect.Struct:
		for i := range value.NumField() { //nolint:modernize // Fields allocates for each field.
			// An unexported field, such as a time's location, is shared.
			if field := value.Field(i); field.CanInterface() {
				bytes += referencedBytes(field)
			}
		}
	default:
	}
	return bytes
}
