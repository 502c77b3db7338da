# Turns model.step into model.glb, in metres and with its axes unchanged. It runs in Open CASCADE's DRAW.

set notes [open notes.txt w]
proc note {kind text} {
    puts $::notes "$kind: [string map {\n " "} $text]"
    flush $::notes
}

# The messages of the plug-ins are in the log, which is this program's own output.
proc has_logged {pattern} {
    flush stdout
    set log [open log.txt]
    set is_found [regexp $pattern [read $log]]
    close $log
    return $is_found
}

proc convert_model {} {
    ReadStep document model.step
    if {[has_logged {ERR Step}]} {
        note warning "some of its entities are damaged or missing, so parts may be left out"
    }
    if {[catch {XGetOneShape shape document}] || ![isdraw shape] || [llength [explode shape F]] == 0} {
        note warning "it has no faces, and curves and points are left out"
        return
    }

    # A triangle strays from its surface by at most 1/2000 of the model's size, and a circle has at least 24 sides.
    lassign [bounding shape] x0 y0 z0 x1 y1 z1
    set size [expr {hypot(hypot($x1 - $x0, $y1 - $y0), $z1 - $z0)}]
    incmesh shape [expr {$size / 2000}] -angular 30 -parallel
    if {[regexp {([1-9][0-9]*) empty faces} [trinfo shape] -> count]} {
        note warning "faces that cannot be cut into triangles are left out: $count"
    }
    WriteGltf document model.glb -systemCoordSys Yup -mergeFaces -nodeNameFormat prodOrInst
}

if {[catch {pload MODELING XDE OCAFKERNEL} cause]} {
    note absent "its plug-ins are missing"
} elseif {[catch convert_model cause]} {
    note error [expr {$cause eq "" || [has_logged {ERR Step}] ? "some of its entities are damaged or missing" : $cause}]
} else {
    note done ""
}
close $notes
